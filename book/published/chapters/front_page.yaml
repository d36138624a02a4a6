announcement: ''
texts:
  across: '[Do the findings hold?](09_do_the_findings_hold.ipynb) sets the project''s
    published studies side by side, and shows which claim holds in which setting.'
  findings: '- **Does BRISQUE find the images that annotators get wrong?** On images
    of 32 pixels, BRISQUE is no better than chance (AUROC 0.501, 95% interval 0.496
    to 0.506). Over all 8 ways in which we measured it, the AUROC runs from 0.474
    to 0.551 (*BRISQUE, image enlarged*, for split test votes).

    - **Do annotators'' worst-case labels lower accuracy?** After 6 epochs of ResNet-18
    at width 16 on 45,000 images, the paper''s claim is supported in both comparisons:
    accuracy is 3.4 to 7.8 points lower.

    - **Does dilution make the network more certain than those labels?** After 6 epochs
    of ResNet-18 at width 16 on 45,000 images, the paper''s claim is supported in
    all 6 comparisons: entropy is 0.159 to 0.322 bits lower.

    - **Does dilution make it more accurate than those labels?** After 6 epochs of
    ResNet-18 at width 16 on 45,000 images, the paper''s claim is supported in 1 of
    its 6 comparisons (MC Dropout on rotations), contradicted in 2 (Vanilla on corruptions;
    DUQ on corruptions) and inconclusive in 3 (Vanilla on rotations; MC Dropout on
    corruptions; DUQ on rotations): accuracy is between 4.0 points lower and 2.0 points
    higher.

    - **Is it more certain than with a random pool?** After 6 epochs of ResNet-18
    at width 16 on 45,000 images, the paper''s claim is supported in 4 of its 6 comparisons
    (Vanilla on rotations and corruptions; MC Dropout on rotations and corruptions),
    contradicted in 1 (DUQ on corruptions) and inconclusive in 1 (DUQ on rotations):
    entropy is 0.019 to 0.050 bits lower.

    - **What else bears on dilution?** For the Vanilla network after 6 epochs of ResNet-18
    at width 16 on 45,000 images: Dilution starts from clean labels, and against those
    its accuracy is 2.3 points lower on rotations and 9.9 points lower on corruptions.
    With random added labels in place of k-means, accuracy against the worst-case
    labels is 2.6 points higher on rotations and 5.1 points higher on corruptions.
    With k-means but no extra weight for the pool, accuracy against the worst-case
    labels is 2.7 points higher on rotations and 3.4 points higher on corruptions.

    - **Can a model improve one annotator''s labels?** For the Vanilla network after
    6 epochs of ResNet-18 at width 16 on 45,000 images, weighting them by the probabilities
    of the study''s encoder leaves accuracy 1.2 points higher on rotations (not a
    clear difference) and 2.7 points higher on corruptions. Against plain relabelling
    by that model, it is 0.3 points higher on rotations (not a clear difference) and
    0.3 points higher on corruptions (not a clear difference).


    A comparison is one uncertainty method under one shift: rotated or corrupted test
    images. It contradicts a claim if it rules out all but a negligible effect in
    the claimed direction. Lower entropy means a more certain network, and an AUROC
    of 0.5 is chance. By its last epoch, the network trained on the worst-case labels
    gives the wrong label for 14% of the mislabelled training images; one that has
    memorised them would give nearly all.'
  parameters: "```yaml\ndataset: cifar10\nimage_size: 32\ntest_fraction: 0.2\nvalidation_fraction:\
    \ 0.1\nschemes: [clean, human_noise, synthetic_noise, human_dilution, random_dilution,\n\
    \  density_dilution, nss_dilution, nss_dilution_pool10, nss_dilution_pool70,\n\
    \  label_smoothing, nss_equal_weight, nss_copies, nss_random_labels, majority_vote,\n\
    \  vote_shares, one_annotator, one_annotator_nss, semantic_dilution, hybrid_dilution,\n\
    \  graded_dilution, relabelled, semantic_dilution_network, hybrid_dilution_network,\n\
    \  graded_dilution_network, relabelled_network]\nmethods: [vanilla, mc_dropout,\
    \ duq]\nseeds: [0, 1, 2]\npool_fraction: 0.4\nclusters: 100\nchannel_order: bgr\n\
    dilution_form: soft\nprobability_source: encoder\nbackbone: resnet\nwidth: 16\n\
    stem_stride: 2\nepochs: 6\nbatch_size: 128\nlearning_rate: 0.15\nschedule: one_cycle\n\
    momentum: 0.9\nnesterov: true\nweight_decay: 0.0005\ncrop_padding: 2\nflip: alternating\n\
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
    to validate, 10 classes. We train ResNet-18 at width 16 for 6 epochs, with 3 seeds.
    The paper trains ResNet-18 at width 64 for 200 epochs.'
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
