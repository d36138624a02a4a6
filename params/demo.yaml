# A demonstration that needs no download: handwritten digits with simulated annotators.
# book/guide/parameters.md lists every key, with the defaults that fill in the rest.
output_dir: outputs/demo
dataset: digits

# papermill -f lays a file over this profile, so any other value that differs from its default
# would reach that study too.
schemes: [clean, human_noise, nss_dilution, nss_shuffled]
methods: [vanilla, mc_dropout, duq]
seeds: [0, 1, 2]
pool_fraction: 0.4

width: 8
epochs: 5
shift_images: 50
