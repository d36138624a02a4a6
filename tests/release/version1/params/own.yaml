profile: own_data
images: images
annotations: votes.csv
true_label_column: truth
image_size: 16
schemes: [clean, human_noise, human_dilution, nss_dilution]
methods: [vanilla]
seeds: [0]
clusters: 4
width: 4
epochs: 3
batch_size: 8
checkpoints: [best, last]
angles: [90]
corruptions: [contrast]
severities: [3]
n_images:
