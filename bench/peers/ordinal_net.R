# A cumulative-logit lasso path: ordinal_net.R FOLDER ROWS BUDGET. It writes "fit" as glmnet.R does.
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("ordinalNet")
arguments <- commandArgs(TRUE)
read <- function(name, rows) read_matrix(file.path(arguments[1], name), rows)
x <- read("x", as.integer(arguments[2]))
y <- ordered(drop(read("y", 1)))
penalties <- drop(read("penalties", 1))
timed <- best_time(function() ordinalNet::ordinalNet(x, y, lambdaVals = penalties), as.numeric(arguments[3]))
cuts <- seq_len(nlevels(y) - 1)
fit <- timed$result$coefs
writeBin(c(t(cbind(timed$result$lambdaVals, fit[, cuts], -fit[, -cuts]))), file.path(arguments[1], "fit"))
report("ordinalNet", seconds = timed$seconds)
