# LeNet-5, for images.
name: lenet
