thaw_component(audio_ops thaw_io)
