# cv.glmnet for two classes, with all of its defaults: cv_glmnet_default.R FOLDER ROWS BUDGET
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
arguments <- commandArgs(TRUE)
x <- read_matrix(file.path(arguments[1], "x"), as.integer(arguments[2]))
y <- c(read_matrix(file.path(arguments[1], "y"), nrow(x)))
set.seed(0)
timed <- best_time(function() glmnet::cv.glmnet(x, y, family = "binomial"), as.numeric(arguments[3]))
report("glmnet", seconds = timed$seconds)
