# Least squares on an orthogonal polynomial of each input.
name: polynomial
degree: 2
