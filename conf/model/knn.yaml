# k nearest neighbours.
name: knn
k: 5
