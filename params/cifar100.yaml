# cpu.yaml's recipe for 15 epochs on CIFAR-100N. On one AVX2 core: about 13 minutes a run, 7 minutes
# of k-means per seed, and 35 minutes for the encoder's features, which need the encoder extra.
profile: cpu
output_dir: outputs/cifar100
dataset: cifar100

schemes:
  - clean
  - human_noise
  - random_dilution
  - nss_dilution
  - graded_dilution
  - relabelled
  - one_annotator_distilled
  - one_annotator_smoothed
  - one_annotator_gce
methods: [vanilla]

clusters: 1000
epochs: 15
