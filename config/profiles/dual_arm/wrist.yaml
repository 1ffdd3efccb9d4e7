image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: [606.0, 0.0, 319.5, 0.0, 606.0, 239.5, 0.0, 0.0, 1.0]
