# long.yaml with the paper's own network: four times as wide, and its first layer at stride 1.
profile: long
output_dir: outputs/full_width

schemes: [clean, human_noise, human_dilution, random_dilution, nss_dilution]
width: 64
stem_stride: 1
