# Harrison and Rubinfeld (1978).
name: boston
target: medv
features: [crim, indus, nox, rm, age, dis, tax, ptratio, lstat]
