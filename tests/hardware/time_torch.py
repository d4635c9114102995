"""The workloads of time_thaw.py in PyTorch, in true float32. The machine's own Python runs it."""

import torch
from timing import RESNET_STAGES, report
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.set_default_device(DEVICE)
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False


def gemm(sizes):
    a, b = torch.rand(2, sizes["gemm"], sizes["gemm"])
    return lambda: (a @ b).sum().item()


class Bottleneck(nn.Module):
    def __init__(self, depth, width, stride, projects):
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(depth, width, 1), nn.ReLU(True)),
            *(nn.Conv2d(width, width, 3, stride, 1), nn.ReLU(True)),
            nn.Conv2d(width, 4 * width, 1),
        )
        self.shortcut = nn.Conv2d(depth, 4 * width, 1, stride) if projects else nn.Identity()

    def forward(self, x):
        return (self.body(x) + self.shortcut(x)).relu_()


def resnet50(sizes):
    layers, depth = [nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
    for blocks, width, stride in RESNET_STAGES:
        for block in range(blocks):
            layers.append(Bottleneck(depth, width, 1 if block else stride, block == 0))
            depth = 4 * width
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(depth, 1000))
    images = torch.rand(sizes["batch"], 3, sizes["image"], sizes["image"], device="cpu")
    return torch.no_grad()(lambda: model(images.to(DEVICE)).cpu())


def lstm_training(sizes):
    lstm = nn.LSTM(sizes["units"], sizes["units"], num_layers=2)
    optimizer = torch.optim.SGD(lstm.parameters(), 1e-3)
    x = torch.rand(sizes["frames"], sizes["batch"], sizes["units"], device="cpu")

    def step():
        optimizer.zero_grad()
        loss = lstm(x.to(DEVICE))[0].square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


if __name__ == "__main__":
    report(gemm, resnet50, lstm_training)
