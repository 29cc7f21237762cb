module memplan

go 1.26
