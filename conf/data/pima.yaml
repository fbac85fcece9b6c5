# National Institute of Diabetes and Digestive and Kidney Diseases.
name: pima_diabetes
target: diabetes
