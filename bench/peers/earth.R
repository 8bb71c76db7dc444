# Additive logistic MARS on each split in FOLDER: earth.R FOLDER ROWS BUDGET
# Reports the time of a fit on the first split, and the probabilities of all rows for each split.
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("earth")
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) read_matrix(file.path(arguments[1], name), as.integer(arguments[2]))
x <- read("x")
colnames(x) <- paste0("x", seq_len(ncol(x)))
y <- drop(read("y"))
train <- read("train") == 1
fit <- function(rows) suppressWarnings(earth::earth(x[rows, ], y[rows], glm = list(family = binomial)))
risks <- apply(train, 2, function(rows) drop(predict(fit(rows), x, type = "response")))
timed <- best_time(function() fit(train[, 1]), as.numeric(arguments[3]))
report("earth", seconds = timed$seconds, risks = t(risks))
