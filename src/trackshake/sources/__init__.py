"""Video, folders of frames and MOT files. Only `video`, `images` and `writing` load a media library."""
