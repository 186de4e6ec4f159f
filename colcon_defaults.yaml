# The root is a package itself, and colcon does not look below a package unless it is told to.
build: &packages
  base-paths: [., src]
graph: *packages
info: *packages
list: *packages
test: *packages
