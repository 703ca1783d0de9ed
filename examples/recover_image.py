"""An image from 15% of its Fourier transform: python examples/recover_image.py OUT.png"""

import sys

import lowdist as ld
import numpy as np
from matplotlib.figure import Figure

SIDE = 256
rng = np.random.default_rng(0)

# Flat regions with sharp edges, as in a scan, have few nonzero Haar coefficients.
down, across = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
image = np.zeros((SIDE, SIDE))
for shade, x, y, width, height in [
    (1.0, 0, 0, 0.74, 0.92),
    (0.35, 0, 0.01, 0.68, 0.85),
    (0.1, -0.25, -0.1, 0.14, 0.4),
    (0.6, 0.25, -0.2, 0.2, 0.25),
    (0.8, 0.1, 0.5, 0.06, 0.06),
    (0.9, -0.1, 0.55, 0.02, 0.02),
]:
    image[((across - x) / width) ** 2 + ((down - y) / height) ** 2 < 1] = shade

# Coarse wavelets live at low frequencies, so those are measured more densely.
frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(SIDE), np.fft.fftfreq(SIDE)))
chances = 1 / (0.001 + frequency.ravel()) ** 1.5
chosen = rng.choice(SIDE**2, SIDE**2 * 15 // 100, replace=False, p=chances / chances.sum())
y = np.fft.fft2(image, norm="ortho").ravel()[chosen]

A = ld.PartialFourier(image.shape, chosen, basis="haar")
result = ld.basis_pursuit(A, y, eps=1e-4)
print(result)

measured = np.zeros(SIDE**2, complex)
measured[chosen] = y
measured = measured.reshape(image.shape)
known = measured != 0
mirror = np.ix_(-np.arange(SIDE), -np.arange(SIDE))  # A real image's transform is symmetric.
zero_filled = np.fft.ifft2(np.where(known, measured, measured[mirror].conj()), norm="ortho").real

figure = Figure(figsize=(10, 3.9), dpi=100, layout="constrained")
axes = figure.subplots(1, 3)
axes[0].imshow(np.fft.fftshift(known), cmap="gray")
axes[0].set_title("Measured frequencies")
for ax, name, found in (
    (axes[1], "Least squares", zero_filled),
    (axes[2], "Basis pursuit", A.signal(result.x)),
):
    ax.imshow(found, cmap="gray", vmin=0, vmax=1)
    ax.set_title(f"{name}: error {np.linalg.norm(found - image) / np.linalg.norm(image):.2%}")
for ax in axes:
    ax.set_axis_off()
figure.savefig(sys.argv[1])
