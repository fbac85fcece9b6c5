# A self-selected salary survey, as cleaned by Oyogo. Downloaded.
name: salary
target: above_100k
ordered:
  age: [under 18, 18-24, 25-34, 35-44, 45-54, 55-64, 65 or over]
  professional_experience_years:
    - 1 year or less
    - 2 - 4 years
    - 5-7 years
    - 8 - 10 years
    - 11 - 20 years
    - 21 - 30 years
    - 31 - 40 years
    - 41 years or more
  highest_edu_level: [High School, College degree, Master's degree, PhD, "Professional degree (MD, JD, etc.)"]
