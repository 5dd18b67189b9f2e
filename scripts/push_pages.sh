#!/usr/bin/env bash
# After a merge: rebuild the leaderboard's pages and push them. This runs no submitted code.
# If main takes no push, they go to the branch rebuilt-pages, for a maintainer to merge.
set -euo pipefail
python=${1:?usage: scripts/push_pages.sh PYTHON}

"$python" -P -m repcause leaderboard
git add --all leaderboard
if git diff --cached --quiet; then
  exit 0
fi
git commit --message "Rebuild the leaderboard's pages"
if git push origin HEAD:main; then
  git push origin :refs/heads/rebuilt-pages # any that an earlier run left is out of date now
else
  git push --force origin HEAD:refs/heads/rebuilt-pages
fi
