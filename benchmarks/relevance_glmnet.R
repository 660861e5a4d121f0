# The peer of relevance.py: glmnet with penalty factors. Cross-validation chooses between the lasso and ridge,
# how steeply the factors follow the features' importance, and the strength.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
importance <- scan("importance", quiet = TRUE)
set.seed(0)
for (fold in seq_len(as.integer(arguments[2])) - 1) {
  file <- paste0("X", fold)
  X <- matrix(readBin(file, "double", file.size(file) / 8), ncol = length(importance), byrow = TRUE)
  y <- scan(paste0("y", fold), quiet = TRUE)
  train <- seq_along(y)
  inner <- integer(length(y))
  inner[order(y, runif(length(y)))] <- rep_len(1:5, length(y))
  best <- NULL
  for (alpha in c(1, 0)) for (power in c(0, 1)) {
    fit <- suppressWarnings(cv.glmnet(X[train, ], y, family = "binomial", alpha = alpha, foldid = inner,
                                      nlambda = 15, penalty.factor = (1.02 - importance)^power))
    if (is.null(best) || min(fit$cvm) < min(best$cvm)) best <- fit
  }
  write(predict(best, X[-train, ], s = "lambda.min"), paste0("scores", fold), ncolumns = 1)
}
