# memorise.yaml on all the images, with its schedule shrunk to 60 epochs. About 46 minutes a run.
profile: memorise
output_dir: outputs/long
n_images:

schemes: [clean, human_noise, human_dilution, random_dilution, nss_dilution, nss_shuffled,
  nss_release_soft, nss_release]
epochs: 60
