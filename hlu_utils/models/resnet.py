"""ResNet-18 for small images, up to its pooled features."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hlu_utils.models.settings import Recipe


class BasicBlock(nn.Module):
    """Two convolutions beside a shortcut. Stored weights rely on these names and their order."""

    def __init__(self, narrow: int, wide: int, downsample: nn.Module | None = None) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(narrow, wide, 3, 2 if downsample else 1, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(wide)
        self.conv2 = nn.Conv2d(wide, wide, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(wide)
        self.downsample = downsample

    def forward(self, inputs: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_()))
        return change.add_(self.downsample(inputs) if self.downsample else inputs).relu_()


def backbone(recipe: Recipe) -> tuple[nn.Module, int]:
    return resnet18(recipe.width, recipe.stem_stride), 8 * recipe.width


def resnet18(width: int, stem_stride: int) -> nn.Sequential:
    """Maps images to 8 x `width` features. Width 64 with stride 1 is the usual CIFAR network."""
    stem = nn.Conv2d(3, width, 2 + stem_stride, stem_stride, padding=1, bias=False)
    layers = [stem, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    layers += [BasicBlock(width, width), BasicBlock(width, width)]
    for narrow, wide in pairwise([width, 2 * width, 4 * width, 8 * width]):
        shortcut = nn.Sequential(*_halving_projection(narrow, wide), nn.BatchNorm2d(wide))
        layers += [BasicBlock(narrow, wide, shortcut), BasicBlock(wide, wide)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def _halving_projection(narrow: int, wide: int) -> list[nn.Module]:
    if narrow >= 16:
        return [nn.Conv2d(narrow, wide, 1, 2, bias=False)]
    # The same function in two steps. With fewer channels than a vector register holds, oneDNN's
    # strided 1x1 convolution overruns a buffer in its channels-last backward pass.
    return [nn.AvgPool2d(1, 2), nn.Conv2d(narrow, wide, 1, bias=False)]


def fold_batch_norm(backbone: nn.Module) -> None:
    """For evaluation, merge each BatchNorm into the convolution before it."""
    for parent in list(backbone.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
