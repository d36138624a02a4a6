# long.yaml with the paper's own network: four times as wide, and its first layer at stride 1.
profile: long
output_dir: outputs/full_width

width: 64
stem_stride: 1
