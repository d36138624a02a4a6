profile: demo
output_dir: outputs/demo
schemes: [clean, nss_dilution, nss_dilution_pool70, nss_copies, label_smoothing, graded_dilution]
methods: [vanilla, mc_dropout, duq]
seeds: 0
angles: [0, 36, 180]
corruptions: fog, contrast
severities: [1, 5]
