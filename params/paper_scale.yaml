# The paper's own scale: its network, on all the images, for 200 epochs. It needs a GPU.
profile: full_width
output_dir: outputs/paper_scale

schemes: [clean, human_noise, nss_dilution]
epochs: 200
