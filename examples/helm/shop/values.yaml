tag: v40
