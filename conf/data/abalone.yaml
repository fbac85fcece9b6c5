# Nash and others (1994).
name: abalone
target: rings
