"""Internal. What `import studytui` offers to notebooks and scripts, and the commands share."""
