"""DESI DR2 BAO below and above z = 1, in flat ΛCDM. Run it with

cosmoconcord calibrate examples/desi_halves.py
"""

from scipy.stats import uniform

from cosmoconcord.models.bao import desi_dr2
from cosmoconcord.simulation.dataset import Dataset

bao = desi_dr2()
low, high = bao.where(bao.z < 1), bao.where(bao.z > 1)

# A model gets one row for each point, with its columns in the order of the prior.
prior = {"omegam": uniform(0.01, 0.98), "hrd": uniform(10, 990)}
first = Dataset(low.values, low.cov, lambda theta: low.predict(*theta.T), name="DESI z < 1")
second = Dataset(high.values, high.cov, lambda theta: high.predict(*theta.T), name="DESI z > 1")
