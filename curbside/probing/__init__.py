"""What a consult needs of a fitted probe: its file, features, gate and maps. `curbside.fitting` trains one."""
