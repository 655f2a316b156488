python - <<'PYTHON' >likes.csv
print("user,item")
for user in range(200):
    for step in range(8):
        print(f"u{user},i{user % 4 * 20 + (user * 7 + step * 3) % 20}")
PYTHON
alsoliked evaluate likes.csv --report report.html
grep -c '<svg\|<img' report.html
