# Rscript lasso.R METHOD FOLDER N P [SETTINGS]: writes the time, the first time and the coefficients.
arguments <- commandArgs(TRUE)
method <- arguments[1]
folder <- arguments[2]
numbers <- as.numeric(arguments[-(1:2)])
n <- numbers[1]
p <- numbers[2]
X <- readBin(file.path(folder, "X"), "double", n * p)
dim(X) <- c(n, p)
y <- readBin(file.path(folder, "y"), "double", n)
set.seed(0)
suppressMessages(library(if (method == "susie") "susieR" else "glmnet", character.only = TRUE))

call <- switch(method,
  glmnet = {
    glmnet.control(fdev = 0, devmax = 1, thresh = numbers[3], maxit = 1e7)
    function() glmnet(X, y, lambda = numbers[-(1:3)], standardize = FALSE)$beta
  },
  cv.glmnet = function() coef(cv.glmnet(X, y), s = "lambda.1se")[-1],
  susie = function() {
    fit <- suppressWarnings(suppressMessages(susie(X, y, max_iter = 30)))
    tops <- vapply(fit$sets$cs, function(set) set[which.max(fit$pip[set])], 0)
    replace(numeric(p), tops, coef(fit)[-1][tops])
  }
)
clock <- function() as.numeric(Sys.time())
started <- clock()
result <- call()
first <- clock() - started
times <- c()
while (first < 12 && sum(times) < 1.5 && length(times) < 50) {
  started <- clock()
  result <- call()
  times <- c(times, clock() - started)
}
seconds <- if (length(times)) median(times) else first
writeBin(c(seconds, first, as.vector(as.matrix(result))), file.path(folder, "result"))
