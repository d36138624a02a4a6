announcement: ''
texts:
  findings: '- **Does BRISQUE find the images that annotators get wrong?** It is no
    better than chance (AUROC 0.501, 95% interval 0.496 to 0.506).

    - **Worst-case human labels against clean ones:** Accuracy is 8.0 points lower
    (95% interval 7.5 to 8.6).

    - **The paper''s dilution against that worst case:** Entropy is 0.307 bits lower
    (95% interval 0.223 to 0.391); accuracy is 2.3 points lower (95% interval 1.8
    to 2.9); on rotations, accuracy is 1.4 points higher (95% interval 0.1 to 2.6).

    - **Its pool against a random one:** Entropy does not clearly differ (-0.043 bits,
    95% interval -0.106 to +0.020).

    - **One annotator''s labels graded by a pretrained encoder, against the same labels
    ungraded:** Accuracy is 2.7 points higher (95% interval 1.0 to 4.4).

    - **Of the paper''s 11 claims:** 5 supported and 1 contradicted in every comparison;
    the rest are mixed or undecided.


    Unless noted, effects are the Vanilla network''s, on corrupted test images.'
  parameters: "```yaml\ndataset: cifar10\nimage_size: 32\ntest_fraction: 0.2\nvalidation_fraction:\
    \ 0.1\nschemes: [clean, human_noise, synthetic_noise, human_dilution, random_dilution,\n\
    \  density_dilution, nss_dilution, nss_dilution_pool10, nss_dilution_pool70,\n\
    \  label_smoothing, nss_equal_weight, nss_copies, nss_random_labels, majority_vote,\n\
    \  vote_shares, one_annotator, one_annotator_nss, semantic_dilution, hybrid_dilution,\n\
    \  graded_dilution, relabelled, semantic_dilution_network, hybrid_dilution_network,\n\
    \  graded_dilution_network, relabelled_network]\nmethods: [vanilla, mc_dropout,\
    \ duq]\nseeds: [0, 1, 2]\npool_fraction: 0.4\nclusters: 100\nchannel_order: bgr\n\
    dilution_form: soft\nprobability_source: encoder\nwidth: 16\nstem_stride: 2\n\
    epochs: 6\nbatch_size: 128\nlearning_rate: 0.15\nschedule: one_cycle\nmomentum:\
    \ 0.9\nnesterov: true\nweight_decay: 0.0005\ncrop_padding: 2\nflip: alternating\n\
    precision: mixed\ndropout: 0.5\ndropout_samples: 30\nduq_learning_rate: 0.2\n\
    duq_dimensions: 128\nduq_length_scale: 0.1\nduq_centroid_memory: 0.99\nduq_penalty:\
    \ 0.05\nduq_penalty_every: 4\ncheckpoints: [last]\nshift_images: 1000\nangles:\
    \ [0, 12, 24, 36, 48, 60, 72, 84, 96, 108, 120, 132, 144, 156, 168,\n  180]\n\
    corruptions: [gaussian_noise, shot_noise, impulse_noise, speckle_noise,\n  gaussian_blur,\
    \ defocus_blur, glass_blur, motion_blur, zoom_blur, snow,\n  frost, fog, spatter,\
    \ brightness, contrast, saturate, elastic_transform,\n  pixelate, jpeg_compression]\n\
    severities: [1, 2, 3, 4, 5]\ncorruption_source: generated\ndevice: auto\nreuse_published:\
    \ true\n```"
  scale: '**CIFAR-10**, with the annotations of CIFAR-10N: 45,000 to train, 5,000
    to validate, 10 classes. ResNet-18 at width 16 (the paper''s is 64), 6 epochs,
    3 seeds.'
  shifts: Each network is tested on 10,000 unshifted images, and on 1,000 under each
    of 15 rotations and 19 corruptions at 5 severities. The corruptions are generated
    here from the published definitions, not read from the official CIFAR-10-C.
  sources: The images and their clean labels are CIFAR-10 {cite:p}`krizhevsky2009`,
    which states no licence and asks for a citation. In CIFAR-10N {cite:p}`wei2022`
    (CC BY-NC 4.0), workers on Mechanical Turk labelled each training image three
    times. Many workers shared the task, so an "annotator" here is the first, second
    or third label of every image, not one person. In CIFAR-10H {cite:p}`peterson2019`
    (CC BY-NC-SA 4.0), about fifty participants labelled each test image.
with_guide: true
