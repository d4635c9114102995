thaw_component(wiring thaw_kernels thaw_formats thaw_runtime thaw_conversion
               thaw_diagnosis thaw_drawing thaw_export thaw_monitoring thaw_training)
