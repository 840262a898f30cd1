# Writes fits.json: synthetic samples, and R's maximum-likelihood estimates from them under SciPy's names.
# Usage: Rscript tests/models/reference/fits.R   (needs fitdistrplus, survival, evd, mclust and jsonlite)
suppressMessages({
  library(fitdistrplus)
  library(survival)
  library(evd)
  library(mclust)
})
set.seed(13)
tight <- list(reltol = 1e-14, maxit = 20000)
cases <- list()
add <- function(name, by, dist, data, estimate, ...) {
  cases[[name]] <<- c(list(by = by, dist = dist, estimate = as.list(estimate)), data, list(...))
}
named <- function(values, names) setNames(as.numeric(values), names)
exact <- function(x, ...) fitdist(x, ..., control = tight)$estimate
between <- function(low, high, ...) fitdistcens(data.frame(left = low, right = high), ..., control = tight)$estimate

dllog <- function(x, shape, scale) dlogis(log(x), log(scale), 1 / shape) / x
pllog <- function(q, shape, scale) plogis(log(pmax(q, 0)), log(scale), 1 / shape)
dshifted <- function(x, shape, scale, loc) dweibull(x - loc, shape, scale)
pshifted <- function(q, shape, scale, loc) pweibull(q - loc, shape, scale)
pextreme3 <- function(q, c, loc, scale) if (scale > 0) pgev(q, loc, scale, -c) else q * NaN
dextreme3 <- function(x, c, loc, scale) if (scale > 0) dgev(x, loc, scale, -c) else x * NaN
dcut <- function(x, mean, sd) dnorm(x, mean, sd) / pnorm(9, mean, sd, lower.tail = FALSE)
dpositive <- function(x, mu) dpois(x, mu) / (1 - exp(-mu))
dzip <- function(x, mu, share) share * (x == 0) + (1 - share) * dpois(x, mu)
dzinb <- function(x, n, p, share) share * (x == 0) + (1 - share) * dnbinom(x, n, p)

x <- rgev(60, 12000, 4000, 0.15)
fit <- fgev(x / 1000, control = tight)$estimate
add("GEV in the thousands", "evd::fgev", "genextreme", list(x = x), named(fit * c(1000, 1000, -1), c("loc", "scale", "c")))
x <- 30 + rgpd(120, 0, 7, 0.2)
fit <- fpot(x, 30, control = tight)$estimate
add("peaks over a threshold", "evd::fpot", "genpareto", list(x = x), named(fit, c("scale", "c")), known = list(loc = 30))
x <- rbeta(40, 0.8, 2)
add("proportions", "fitdist", "beta", list(x = x), named(exact(x, "beta"), c("a", "b")))
x <- 20 * exp(rlogis(80) / 3)
add("log-logistic", "fitdist", "loglogistic", list(x = x), named(exact(x, "llog", start = list(shape = 2, scale = 15)), c("c", "scale")))
x <- 50 + rweibull(150, 2.5, 10)
start <- list(shape = 2, scale = 10, loc = 49)
add("three-parameter Weibull", "fitdist", "weibull", list(x = x), named(exact(x, "shifted", start = start), c("c", "scale", "loc")), known = list(loc = NA))

x <- round(rbeta(200, 0.7, 1.2), 1)
fit <- between(pmax(x - 0.05, 0), pmin(x + 0.05, 1), "beta")
add("proportions rounded to 0 and 1", "fitdistcens", "beta", list(x = x), named(fit, c("a", "b")))
x <- round(rgev(200, 10, 2, -0.45))
fit <- between(x - 0.5, x + 0.5, "extreme3", start = list(c = 0.2, loc = 10, scale = 2))
add("GEV rounded onto its end", "fitdistcens", "gev", list(x = x), fit)
tally <- table(round(50 + rweibull(50000, 1.6, 10)))
x <- as.numeric(names(tally))
fit <- suppressWarnings(between(x - 0.5, x + 0.5, "shifted", start = start, weights = as.integer(tally)))
add("tallied three-parameter Weibull", "fitdistcens", "weibull", list(x = x), named(fit, c("c", "scale", "loc")), known = list(loc = NA), counts = as.integer(tally))

life <- rweibull(120, 1.6, 900)
limit <- runif(120, 0, 1500)
seen <- list(low = pmin(life, limit), high = ifelse(life > limit, NA, life))
for (law in list(c("weibull", "weibull_min"), c("loglogistic", "fisk"), c("lognormal", "lognorm"))) {
  fit <- survreg(Surv(seen$low, life <= limit) ~ 1, dist = law[1])
  shape <- if (law[1] == "lognormal") c(s = fit$scale) else c(c = 1 / fit$scale)
  add(paste("right-censored", law[1]), "survreg", law[2], seen, c(shape, scale = exp(coef(fit)[[1]])))
}
x <- rgamma(150, 1.5, 0.5)
limit <- sample(c(0.8, 2), 150, replace = TRUE)
seen <- list(low = ifelse(x < limit, NA, x), high = pmax(x, limit))
fit <- between(seen$low, seen$high, "gamma")
add("two detection limits", "fitdistcens", "gamma", seen, c(a = fit[["shape"]], scale = 1 / fit[["rate"]]))
start <- 150 * floor(life / 150)
seen <- list(low = pmin(start, 1200), high = ifelse(start >= 1200, NA, start + 150))
add("inspections", "fitdistcens", "weibull_min", seen, named(between(seen$low, seen$high, "weibull"), c("c", "scale")))

suppressWarnings({
  x <- Filter(function(v) v > 9, rnorm(250, 10, 2))
  add("truncated normal", "fitdist", "norm", list(x = x), named(exact(x, "cut", start = list(mean = 10, sd = 2)), c("loc", "scale")), truncated = c(9, NA))
  x <- Filter(function(v) v > 0, rpois(200, 1.5))
  add("zero-truncated Poisson", "fitdist", "poisson", list(x = x), exact(x, "positive", start = list(mu = 1), discrete = TRUE), truncated = c(1, NA))
  x <- rpois(200, 3) * (runif(200) > 0.3)
  fit <- exact(x, "zip", start = list(mu = 2, share = 0.2), discrete = TRUE)
  add("zero-inflated Poisson", "fitdist", "zero_inflated_poisson", list(x = x), named(fit, c("mu", "inflation")))
  x <- rnbinom(300, 3, 0.3) * (runif(300) > 0.25)
  fit <- exact(x, "zinb", start = list(n = 2, p = 0.3, share = 0.2), discrete = TRUE)
  add("zero-inflated negative binomial", "fitdist", "zero_inflated_nbinom", list(x = x), named(fit, c("n", "p", "inflation")))
})

for (size in 2:3) {
  part <- sample(size, 200, replace = TRUE)
  x <- rnorm(200, c(54, 80, 110)[part], c(5, 8, 4)[part])
  fit <- Mclust(x, size, "V", control = emControl(tol = 1e-13), verbose = FALSE)$parameters
  estimate <- named(c(fit$pro, fit$mean, sqrt(fit$variance$sigmasq)), paste0(rep(c("weight", "loc", "scale"), each = size), 1:size))
  add(paste(size, "normal components"), "mclust::Mclust", "normal_mixture", list(x = x), estimate, known = list(components = size))
}

packages <- c("fitdistrplus", "survival", "evd", "mclust")
versions <- c(R = as.character(getRversion()), sapply(packages, function(name) as.character(packageVersion(name))))
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
jsonlite::write_json(list(versions = as.list(versions), cases = cases), file.path(here, "fits.json"), auto_unbox = TRUE, digits = I(12), na = "null")
