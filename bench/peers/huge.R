# Neighbourhood lasso on 20 penalties, chosen by StARS (SpiecEasi's recipe) or by RIC:
# huge.R FOLDER ROWS BUDGET stars|ric npn|clr
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
need("huge")
arguments <- commandArgs(TRUE)
x <- read_matrix(file.path(arguments[1], "x"), as.integer(arguments[2]))
set.seed(0)
timed <- best_time(function() {
  scores <- if (arguments[5] == "clr") log(x + 1) - rowMeans(log(x + 1)) else huge::huge.npn(x, verbose = FALSE)
  # RIC finds its penalty on the scale of the data, but applies it to correlations.
  path <- huge::huge(scale(scores), nlambda = 20, method = "mb", verbose = FALSE)
  huge::huge.select(path, criterion = arguments[4], stars.thresh = 0.05, verbose = FALSE)$refit
}, as.numeric(arguments[3]))
writeBin(c(as.matrix(timed$result)) + 0, file.path(arguments[1], "fit"))
report("huge", seconds = timed$seconds)
