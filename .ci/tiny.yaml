# A study of a few seconds, for the chapters that .ci/elsewhere executes.
n_images: 150
image_size: 16
schemes: [clean, human_noise, nss_dilution]
methods: [vanilla]
seeds: [0, 1]
clusters: 10
width: 4
epochs: 2
batch_size: 32
test_images: 40
shift_images: 10
angles: [0, 90]
corruptions: [gaussian_noise]
severities: [5]
device: cpu
workers: 1
