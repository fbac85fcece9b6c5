"""Files as people save them: cells, dates, numbers, workbooks and downloads. Nothing here imports torch."""
