# A LiDAR and two cameras that feed one planner:
#   ros2 launch pcc_ros completion.launch.py params_file:=sensors.yaml planner:=true
# Topics without a leading slash follow the launch argument `namespace`.
/**/planner:
  ros__parameters:
    sensors: [lidar, front, rear]  # one completion node is started under each name
    robot_radius: 0.3
    robot_height: 1.0

/**/lidar:
  ros__parameters:
    preset: lidar
    input: velodyne_points

/**/front:
  ros__parameters:
    preset: depth_camera
    input: front_camera/depth/color/points
    max_rate: 10.0

/**/rear:
  ros__parameters:
    preset: depth_camera
    input: rear_camera/depth/color/points
    max_rate: 10.0
