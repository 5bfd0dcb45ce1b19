"""The occupancy grid, the planner and the masks for nav2. Free of ROS and of torch."""
