dataset: cifar10
images: null
annotations: null
true_label_column: null
image_size: 32
n_images: null
test_fraction: 0.2
validation_fraction: 0.1
schemes: [clean, human_noise, synthetic_noise, human_dilution, random_dilution, density_dilution, nss_dilution]
methods: [vanilla, mc_dropout, duq]
seeds: [0, 1, 2, 3, 4]
pool_fraction: 0.4
top_fraction: null
clusters: 100
channel_order: bgr
dilution_form: copies
probability_source: network
width: 64
stem_stride: 1
epochs: 200
batch_size: 128
learning_rate: 0.1
schedule: steps
momentum: 0.9
nesterov: false
weight_decay: 0.0005
crop_padding: 4
flip: random
precision: mixed
dropout: 0.5
dropout_samples: 30
duq_learning_rate: 0.05
duq_dimensions: 512
duq_length_scale: 0.1
duq_centroid_memory: 0.999
duq_penalty: 0.5
duq_penalty_every: 1
checkpoints: [best, last]
test_images: null
shift_images: 10000
angles: [0, 12, 24, 36, 48, 60, 72, 84, 96, 108, 120, 132, 144, 156, 168, 180]
corruptions: [gaussian_noise, shot_noise, impulse_noise, speckle_noise, gaussian_blur, defocus_blur, glass_blur, motion_blur, zoom_blur, snow, frost, fog, spatter, brightness, contrast, saturate, elastic_transform, pixelate, jpeg_compression]
severities: [1, 2, 3, 4, 5]
corruption_source: official
output_dir: outputs/paper
device: auto
workers: null
scheduler: null
reuse_published: true
