fabscope_layer(importers USES model topology input)
