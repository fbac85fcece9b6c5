# Alpaydin and Kaynak; comes with scikit-learn.
name: digits
