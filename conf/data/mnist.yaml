# LeCun, Cortes and Burges. Downloaded.
name: mnist
ink: true # so that the model reads scans too
