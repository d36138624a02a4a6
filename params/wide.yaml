# The highest rung of the ladder of widths: long.yaml at twice its width. It resumes.
profile: narrow
output_dir: outputs/wide

width: 32
