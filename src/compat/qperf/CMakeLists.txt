fabscope_layer(qperf USES bench report)
