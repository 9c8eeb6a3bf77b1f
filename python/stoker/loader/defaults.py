"""The defaults of the loaders of images, which are those of torchvision's ImageNet recipe."""

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
#: The averages of those, which take their place for one channel.
GREY_MEAN, GREY_STD = (0.449,), (0.226,)
SCALE = (0.08, 1.0)
RATIO = (3 / 4, 4 / 3)
FLIP = 0.5
CROP_FRACTION = 0.875
