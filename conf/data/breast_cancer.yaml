# Wolberg, Street and Mangasarian.
name: breast_cancer
target: diagnosis
