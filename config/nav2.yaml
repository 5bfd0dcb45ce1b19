# Merge into your nav2 parameters, and start pcc_ros with nav2:=true. Your layers stay as they are.
# If you have `filters` already, add "predictions" to that list. Under a namespace, put it before /planner.
local_costmap:
  local_costmap:
    ros__parameters:
      always_send_full_costmap: true  # the mask follows the published costmap
      filters: ["predictions"]
      predictions:
        plugin: "nav2_costmap_2d::KeepoutFilter"
        filter_info_topic: /planner/local_mask_info

global_costmap:
  global_costmap:
    ros__parameters:
      always_send_full_costmap: true  # needed only where there is no map
      filters: ["predictions"]
      predictions:
        plugin: "nav2_costmap_2d::KeepoutFilter"
        filter_info_topic: /planner/global_mask_info
