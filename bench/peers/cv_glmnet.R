# Two-class cross-validation on given folds and penalties: cv_glmnet.R FOLDER ROWS BUDGET
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("glmnet")
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
read <- function(name, rows) read_matrix(file.path(arguments[1], name), rows)
x <- read("x", rows)
y <- drop(read("y", rows))
folds <- drop(read("folds", rows))
penalties <- drop(read("penalties", 1))
timed <- best_time(function() {
  glmnet::cv.glmnet(x, y, family = "binomial", lambda = penalties, foldid = folds)
}, as.numeric(arguments[3]))
report("glmnet", seconds = timed$seconds, deviance = timed$result$cvm)
