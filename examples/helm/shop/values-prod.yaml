tag: v39
