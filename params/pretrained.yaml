# Heads on a frozen, pretrained encoder: a model that people would use. To train it anew takes
# about an hour of one core for the features, and then seconds a run.
profile: cpu
output_dir: outputs/pretrained
backbone: encoder

schemes:
  - clean
  - human_noise
  - synthetic_noise
  - human_dilution
  - random_dilution
  - density_dilution
  - nss_dilution
  - nss_random_labels
  - one_annotator
  - semantic_dilution
  - hybrid_dilution
  - graded_dilution
  - relabelled
  - one_annotator_distilled
  - one_annotator_smoothed
  - one_annotator_gce
seeds: [0, 1, 2, 3, 4]

# The best log-likelihood on clean validation labels, in benchmarks/pretrained_settings.py.
learning_rate: 0.03
duq_learning_rate: 0.3
